# Builds for any Linux with glibc 2.28, against the conda environment that scripts/build-wheel makes.
set(environment $ENV{WICK_MANYLINUX})
set(triple ${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)

set(CMAKE_SYSROOT ${environment}/${triple}/sysroot)
set(CMAKE_FIND_ROOT_PATH ${environment})
list(APPEND CMAKE_PREFIX_PATH ${environment})
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)

foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_TARGET ${triple})
  set(CMAKE_${language}_COMPILER_EXTERNAL_TOOLCHAIN ${environment})
endforeach()
# The C++ library of such a system is too old for C++20. The rest keeps the wheel small.
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
    "-fuse-ld=lld -static-libstdc++ -Wl,--icf=all,-O2 ${environment}/lib/libzstd.a")
endforeach()
