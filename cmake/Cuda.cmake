# Sets REKNIT_WITH_CUDA, and enables the language if it is true.

option(REKNIT_CUDA "Build the CUDA back end if nvcc is found" ON)

set(REKNIT_WITH_CUDA OFF)
if(NOT REKNIT_CUDA)
  return()
endif()

if(NOT REKNIT_SANITIZE)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER AND NOT REKNIT_SANITIZE)
  # Machine code for the oldest GPUs of CUDA 13, and PTX that the driver compiles for the rest.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75)
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_EXTENSIONS OFF)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # Debian 12's does not know the flag.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  endif()
  set(REKNIT_WITH_CUDA ON)
endif()

find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  set(REKNIT_WITH_CUDA OFF)
endif()
