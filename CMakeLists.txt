cmake_minimum_required(VERSION 3.25)
# LLVM's package probes its own dependencies with the C compiler.
project(wick VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Runs torch.export programs, and PyTorch's operators, without PyTorch")

option(WICK_CPU_BACKEND "Build the back end for the CPU, which needs LLVM" ON)
option(WICK_BUILD_TESTS "Build the C++ tests" OFF)
option(WICK_BUILD_PYTHON "Build the Python package" OFF)
option(WICK_BUILD_EXAMPLES "Build the examples in C and C++" OFF)
set(WICK_SANITIZE "" CACHE STRING "With Clang: address (also undefined behaviour and the fuzzers) or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
# GCC 12 sees an overlap in every `"text" + string`.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

if(WICK_SANITIZE STREQUAL address)
  # `function` looks for a signature before each entry point, and generated kernels have none.
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=function,vptr
    -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
elseif(WICK_SANITIZE)
  add_compile_options(-fsanitize=${WICK_SANITIZE})
  add_link_options(-fsanitize=${WICK_SANITIZE})
endif()

# Each change to the library links LLVM again, which lld does much faster than the default linker.
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld WICK_HAVE_LLD)
if(WICK_HAVE_LLD)
  add_link_options(-fuse-ld=lld)
endif()

find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/wick/*.cpp)
if(WICK_CPU_BACKEND)
  find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
  llvm_map_components_to_libnames(llvm_libraries orcjit native)
else()
  list(FILTER library_sources EXCLUDE REGEX "/backends/cpu/")
endif()
set_source_files_properties(src/wick/backends/backends.cpp cli/profile.cpp
  PROPERTIES COMPILE_DEFINITIONS WICK_CPU_BACKEND=$<BOOL:${WICK_CPU_BACKEND}>)
add_library(wick SHARED ${library_sources})
add_library(wick::wick ALIAS wick)
include(cmake/licences.cmake)
target_compile_features(wick PUBLIC cxx_std_20)
target_include_directories(wick PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_include_directories(wick SYSTEM PUBLIC $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>)
target_include_directories(wick SYSTEM PRIVATE
  ${LLVM_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIR} ${DEFLATE_INCLUDE_DIR})
target_compile_definitions(wick PRIVATE WICK_VERSION="${PROJECT_VERSION}")
target_compile_options(wick PRIVATE -fno-semantic-interposition)
target_link_libraries(wick
  PUBLIC fmt::fmt
  PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB
          ${DEFLATE_LIBRARY} ${CMAKE_DL_LIBS} ${llvm_libraries})
target_link_options(wick PRIVATE
  # Other libraries bring their own LLVM into the same process, so none of ours is exported.
  LINKER:--exclude-libs,ALL
  # LLVM names libraries that the parts in use never call.
  LINKER:--as-needed
  LINKER:--gc-sections
  LINKER:-Bsymbolic-functions
  # Its worker threads would outlive a `dlclose`.
  LINKER:-z,nodelete
  # See base/lasting_statics.cpp.
  LINKER:--wrap=__cxa_atexit)

# The command is a library too, since the Python package offers it as its entry point.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(wick_cli STATIC ${cli_sources})
set_target_properties(wick_cli PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(wick_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(wick_cli PRIVATE WICK_VERSION="${PROJECT_VERSION}")
target_link_libraries(wick_cli PUBLIC wick PRIVATE CLI11::CLI11)

add_executable(wick_command cli/main.cpp)
set_target_properties(wick_command PROPERTIES OUTPUT_NAME wick)
target_link_libraries(wick_command PRIVATE wick_cli)

if(WICK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WICK_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(WICK_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

# A wheel lays out its own files, in python/.
if(NOT SKBUILD)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/package.cmake)
  endif()
endif()
