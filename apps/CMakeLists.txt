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
