find_package(CLI11 REQUIRED)

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(rq-cli STATIC ${common_sources})
target_include_directories(rq-cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(rq-cli PRIVATE RQ_VERSION="${PROJECT_VERSION}")
target_link_libraries(rq-cli PUBLIC rq PRIVATE CLI11::CLI11)

foreach(command match submit usage watch)
  add_executable(rq-${command})
  rq_add_sources(rq-${command} ${command}/*.cpp)
  target_link_libraries(rq-${command} PRIVATE rq-cli)
  install(TARGETS rq-${command} DESTINATION bin)
endforeach()

# rq-submit --intercept puts this folder first on a workflow manager's PATH. The build has it too.
set(front_ends ${PROJECT_BINARY_DIR}/libexec/rq/slurm)
file(MAKE_DIRECTORY ${front_ends})
foreach(command sbatch squeue sacct scancel)
  file(CREATE_LINK ../../../bin/rq-submit ${front_ends}/${command} SYMBOLIC)
  install(FILES ${front_ends}/${command} DESTINATION libexec/rq/slurm)
endforeach()

# It runs inside jobs, and the commands find it relative to themselves.
add_executable(rq-agent agent/main.cpp)
target_link_libraries(rq-agent PRIVATE rq)
set_target_properties(rq-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/rq)
add_dependencies(rq-submit rq-agent)
install(TARGETS rq-agent DESTINATION libexec/rq)
