cmake_minimum_required(VERSION 3.25)
# LLVM's package probes its own dependencies with the C compiler.
project(wick VERSION 0.1.0 LANGUAGES C CXX)

option(WICK_CPU_BACKEND "Build the back end for the CPU, which needs LLVM" ON)
option(WICK_BUILD_TESTS "Build the C++ tests" OFF)
option(WICK_BUILD_PYTHON "Build the Python package" OFF)
option(WICK_BUILD_EXAMPLES "Build the C++ examples" OFF)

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
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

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
target_compile_features(wick PUBLIC cxx_std_20)
target_include_directories(wick PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_include_directories(wick SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIR})
target_compile_definitions(wick PRIVATE WICK_VERSION="${PROJECT_VERSION}")
target_compile_options(wick PRIVATE -fno-semantic-interposition)
target_link_libraries(wick
  PUBLIC fmt::fmt
  PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB
          ${CMAKE_DL_LIBS} ${llvm_libraries})
target_link_options(wick PRIVATE
  # Other libraries bring their own LLVM into the same process, so none of ours is exported.
  LINKER:--exclude-libs,ALL
  # LLVM names libraries that the parts in use never call.
  LINKER:--as-needed
  LINKER:--gc-sections
  LINKER:-Bsymbolic-functions)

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

file(GLOB test_sources CONFIGURE_DEPENDS tests/cpp/*.cpp)
if(WICK_BUILD_TESTS)
  find_package(GTest REQUIRED)
  add_executable(wick_tests ${test_sources})
  target_link_libraries(wick_tests PRIVATE wick GTest::gtest_main)
  enable_testing()
  add_test(NAME cpp COMMAND wick_tests --gtest_brief=1)
  set(cache WICK_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
  set_tests_properties(cpp PROPERTIES ENVIRONMENT ${cache})
  # The compiler's tests again, with other processors' schedules and with the wide indices.
  set(settings WICK_CPU=like-avx512 WICK_CPU=like-neon WICK_INDEX_BITS=64)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    list(APPEND settings WICK_CPU=avx2)
  endif()
  foreach(setting IN LISTS settings)
    add_test(NAME ${setting} COMMAND wick_tests --gtest_brief=1
      --gtest_filter=Composites.*:KernelMath.*:Library.*:RandomPrograms.AgreeWithTheEvaluator/*)
    set_tests_properties(${setting} PROPERTIES ENVIRONMENT "${cache};${setting};WICK_TEST_DEVICE=cpu")
  endforeach()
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
endif()
