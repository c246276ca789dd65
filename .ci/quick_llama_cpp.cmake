# The least of llama.cpp that the tests need, unoptimised so that it builds quickly. Never time this build.
set(LLAMA_BUILD_COMMON OFF)
set(CMAKE_C_FLAGS_RELEASE "-O1")
set(CMAKE_CXX_FLAGS_RELEASE "-O0")
