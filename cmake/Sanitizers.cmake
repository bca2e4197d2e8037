# Checked builds of the whole tree. The first fault that a check finds ends the program.

option(ACCELBENCH_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(ACCELBENCH_FUZZ "Build tests/fuzz with libFuzzer, as scripts/fuzz does; implies ACCELBENCH_SANITIZE" OFF)

if(ACCELBENCH_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "ACCELBENCH_FUZZ needs clang; scripts/fuzz installs it")
  endif()
  set(ACCELBENCH_SANITIZE ON)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(ACCELBENCH_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # RapidJSON's stack adds to a null pointer before it first allocates, and clang would stop there.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizer-ignorelist.txt>)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG")
  add_compile_options(${sanitizers} -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
endif()
