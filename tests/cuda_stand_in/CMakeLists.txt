# One library in the place of libcuda, NVRTC and cuBLASLt, which runs kernels on this processor.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cuda_stand_in MODULE ${sources})
target_include_directories(cuda_stand_in SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_compile_definitions(cuda_stand_in PRIVATE
  REAL_NVRTC="${NVRTC_LIBRARY}" HOST_COMPILER="${CMAKE_CXX_COMPILER}"
  DEVICE_HEADER="${CMAKE_CURRENT_SOURCE_DIR}/device.h")
target_link_libraries(cuda_stand_in PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
target_link_options(cuda_stand_in PRIVATE LINKER:-Bsymbolic)
set_target_properties(cuda_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
