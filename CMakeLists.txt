cmake_minimum_required(VERSION 3.25)
project(wick VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
llvm_map_components_to_libnames(llvm_libraries orcjit native scalaropts)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/wick/*.cpp)
add_library(wick SHARED ${sources})
add_library(wick::wick ALIAS wick)
target_include_directories(wick PUBLIC src)
target_include_directories(wick SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(wick PRIVATE WICK_VERSION="${PROJECT_VERSION}")
target_compile_options(wick PRIVATE -fno-semantic-interposition)
target_link_libraries(wick PUBLIC fmt::fmt
                           PRIVATE nlohmann_json::nlohmann_json Threads::Threads ${llvm_libraries})
# Other libraries bring their own LLVM into the same process, so none of ours is exported.
target_link_options(wick PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections
                                 LINKER:-Bsymbolic-functions)
