find_package(Catch2 REQUIRED)

add_library(rq-simulator STATIC)
rq_add_sources(rq-simulator simulator/*.cpp)
target_include_directories(rq-simulator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rq-simulator PUBLIC rq)
add_executable(rq-simulate simulate.cpp)
target_link_libraries(rq-simulate PRIVATE rq-simulator)

add_executable(rq-unit-tests)
rq_add_sources(rq-unit-tests unit/*.cpp)
target_include_directories(rq-unit-tests PRIVATE unit)
set_source_files_properties(unit/support/test.cpp PROPERTIES COMPILE_DEFINITIONS
                                                            RQ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(rq-unit-tests PRIVATE rq-simulator Catch2::Catch2WithMain)
# Optimising test code would take longer than running it.
target_compile_options(rq-unit-tests PRIVATE -O0)

# Without RQ_FUZZ this only replays the seeds, which keeps both them and the targets in working order.
add_executable(rq-fuzz)
rq_add_sources(rq-fuzz fuzz/*.cpp)
target_compile_definitions(rq-fuzz PRIVATE RQ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(rq-fuzz PRIVATE -O0)
target_link_libraries(rq-fuzz PRIVATE rq)
# The definitions in fuzz/transcript.cpp come before the library's own, and so replace them.
target_link_options(rq-fuzz PRIVATE -Wl,--allow-multiple-definition)
if(RQ_FUZZ)
  target_compile_definitions(rq-fuzz PRIVATE RQ_FUZZ)
  target_link_options(rq-fuzz PRIVATE -fsanitize=fuzzer)
endif()
