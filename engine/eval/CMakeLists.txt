find_package(Eigen3 REQUIRED NO_MODULE)  # 3.4 or 5. Neither takes a request for the other.

reknit_component(eval USES reknit_definitions WITH kernels)
target_sources(reknit_eval PRIVATE
  cpu/blocks.cpp cpu/cpu_backend.cpp cpu/loops.cpp cpu/moves.cpp cpu/parallel.cpp
  cuda/cuda_backend.cpp cuda/memory_planner.cpp)
# No product is fused with a sum, so that every processor rounds alike. Nothing reads errno or the
# floating-point flags, and caring for them would keep loops from being vectorised.
target_compile_options(reknit_eval PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>")
target_compile_options(reknit_eval PRIVATE -fno-math-errno -fno-trapping-math -fopenmp-simd)

# Compiles the matrix product for one instruction set. Renaming Eigen keeps the linker from merging
# the copies of its templates, and optimising inlines the standard library's.
function(reknit_gemm instructions)
  set(target reknit_gemm_${instructions})
  add_library(${target} OBJECT cpu/gemm.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_compile_definitions(${target} PRIVATE
    REKNIT_INSTRUCTIONS=${instructions} Eigen=Eigen_${instructions} NDEBUG)
  target_compile_options(${target} PRIVATE -O2 -g0 ${ARGN})
  target_sources(reknit_eval PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

reknit_gemm(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  reknit_gemm(avx2 -mavx2 -mfma)
  target_compile_definitions(reknit_eval PRIVATE REKNIT_AVX2_GEMM)
endif()

# It is a target even where it is not linked, so that clang-tidy can read it.
if(CUDAToolkit_FOUND)
  add_library(reknit_cuda_calls OBJECT EXCLUDE_FROM_ALL
    cuda/cublas.cpp cuda/runtime.cpp cuda/transfers.cpp)
  target_link_libraries(reknit_cuda_calls PRIVATE reknit_settings fmt::fmt CUDA::toolkit)
  set(REKNIT_CUDA_LIBRARY_DIR ${CUDAToolkit_LIBRARY_DIR} CACHE PATH
    "Where cuBLAS is sought at run time, if the loader does not find it")
  target_compile_definitions(reknit_cuda_calls PRIVATE
    REKNIT_CUDA_LIBRARY_DIR="${REKNIT_CUDA_LIBRARY_DIR}")
endif()

if(REKNIT_WITH_CUDA)
  add_library(reknit_cuda_kernels OBJECT cuda/launch.cu)
  target_include_directories(reknit_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(reknit_cuda_kernels PRIVATE
    --expt-relaxed-constexpr --fmad=false "$<$<BOOL:${REKNIT_WERROR}>:--Werror=all-warnings>")
  target_sources(reknit_eval PRIVATE
    $<TARGET_OBJECTS:reknit_cuda_calls> $<TARGET_OBJECTS:reknit_cuda_kernels>)
  target_link_libraries(reknit_eval PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(reknit_eval PRIVATE cuda/no_runtime.cpp)
endif()
