find_package(fmt REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
# conda-forge's utfcpp comes without a CMake package.
find_path(RQ_UTFCPP_INCLUDE utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

add_library(rq STATIC)
rq_add_sources(rq rq/*.cpp)
target_include_directories(rq PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# fmt has no static library, but instrumenting its headers in every unit would slow a sanitized build.
target_link_libraries(rq PUBLIC $<IF:$<BOOL:${RQ_SANITIZE}>,fmt::fmt,fmt::fmt-header-only> nlohmann_json::nlohmann_json)
target_link_libraries(rq PUBLIC Threads::Threads)
target_include_directories(rq SYSTEM PRIVATE ${RQ_UTFCPP_INCLUDE})
# Debian's toml++ target would link a shared library; its headers alone are enough.
target_include_directories(
  rq SYSTEM PRIVATE $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)

# A static command starts in half the time, and runs on login nodes with an older C library.
if(RQ_STATIC AND NOT RQ_SANITIZE)
  get_filename_component(sqlite_folder ${SQLite3_LIBRARY} DIRECTORY)
  find_library(RQ_SQLITE_ARCHIVE libsqlite3.a PATHS ${sqlite_folder} NO_DEFAULT_PATH)
  find_library(RQ_ZLIB_ARCHIVE libz.a PATHS ${sqlite_folder} NO_DEFAULT_PATH)
  find_library(RQ_PUGIXML_ARCHIVE libpugixml.a PATHS ${sqlite_folder} NO_DEFAULT_PATH)
endif()
if(RQ_STATIC AND NOT RQ_SANITIZE AND RQ_SQLITE_ARCHIVE AND RQ_ZLIB_ARCHIVE AND RQ_PUGIXML_ARCHIVE)
  set(RQ_IS_STATIC ON PARENT_SCOPE)
  add_library(rq-no-dlopen STATIC no_dlopen.cpp)
  target_link_libraries(rq PUBLIC ${RQ_SQLITE_ARCHIVE} ${RQ_ZLIB_ARCHIVE} ${RQ_PUGIXML_ARCHIVE} rq-no-dlopen
                                  -static -Wl,--wrap=dlopen)
else()
  # Newer CMakes have renamed SQLite's target.
  target_link_libraries(rq PUBLIC $<IF:$<TARGET_EXISTS:SQLite3::SQLite3>,SQLite3::SQLite3,SQLite::SQLite3>
                                  ZLIB::ZLIB pugixml::pugixml)
endif()

# The files rq/ledger/schema/N-*.sql, together, are the step to version N of the ledger.
file(GLOB schema_files CONFIGURE_DEPENDS rq/ledger/schema/*.sql)
list(SORT schema_files COMPARE NATURAL)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema_files})
foreach(file IN LISTS schema_files)
  get_filename_component(name ${file} NAME)
  string(REGEX MATCH "^[0-9]+" version ${name})
  file(READ ${file} sql)
  string(APPEND schema_parts "{${version}, R\"sql(${sql})sql\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/schema_parts.inc CONTENT "@schema_parts@" @ONLY)
target_include_directories(rq PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
