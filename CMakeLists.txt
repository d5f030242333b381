cmake_minimum_required(VERSION 3.20)
project(rq VERSION 0.2.0 DESCRIPTION "Plan, submit, watch and report jobs on a shared cluster" LANGUAGES CXX)

option(RQ_TESTS "Build the unit tests" OFF)
option(RQ_STATIC "Link statically where the static libraries exist" ON)
option(RQ_UNITY "Compile whole folders as one unit: quicker from nothing, slower after an edit" OFF)
option(RQ_WERROR "Treat compiler warnings as errors" OFF)
option(RQ_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RQ_FUZZ "Link the fuzz targets with libFuzzer, which needs clang, RQ_TESTS and RQ_SANITIZE" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Where libraries are shared, installed commands must find them whatever modules do to LD_LIBRARY_PATH.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Designated initialisers that leave the rest at its default are the house style.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
if(RQ_WERROR)
  add_compile_options(-Werror)
endif()
if(RQ_SANITIZE)
  # As position-independent code, each command would apply millions of relocations whenever it starts.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -g1 -fno-pie)
  add_link_options(-fsanitize=address,undefined -no-pie)
endif()
if(RQ_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

# Library headers dominate both compiling and linting, and RQ_UNITY reads them once for each of these groups.
# Any other folder is a group by itself.
set(RQ_UNITY_core base os input table model profile plan ledger site)
set(RQ_UNITY_running jobs watch alerts pools intercept agent)
set(RQ_UNITY_reports usage sizing friction import traces prune)

# Adds the sources below the current folder to TARGET.
function(rq_add_sources target pattern)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${pattern})
  foreach(source IN LISTS sources)
    string(REGEX MATCH "^(rq/)?[^/]+" folder ${source})
    string(MAKE_C_IDENTIFIER ${folder} group)
    string(REPLACE "rq/" "" folder ${folder})
    foreach(shared core running reports)
      if(folder IN_LIST RQ_UNITY_${shared} AND target STREQUAL "rq")
        set(group ${shared})
      endif()
    endforeach()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RQ_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

add_subdirectory(lib)
add_subdirectory(apps)
add_subdirectory(share)
if(RQ_TESTS)
  add_subdirectory(test)
endif()

# Only static commands can be moved to another machine.
if(RQ_IS_STATIC)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_FILE_NAME rq-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
