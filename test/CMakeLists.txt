find_package(Catch2 REQUIRED)

add_executable(rq-unit-tests)
rq_add_sources(rq-unit-tests unit/*.cpp)
target_include_directories(rq-unit-tests PRIVATE unit)
set_source_files_properties(unit/support/test.cpp PROPERTIES COMPILE_DEFINITIONS
                                                            RQ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(rq-unit-tests PRIVATE rq Catch2::Catch2WithMain)
# Optimising test code would take longer than running it.
target_compile_options(rq-unit-tests PRIVATE -O0)
