cmake_minimum_required(VERSION 3.21)
project(podplan VERSION 0.1.0 LANGUAGES C DESCRIPTION "Plans and predicts jobs on TPU pods")

option(PODPLAN_WERROR "Treat warnings as errors" OFF)
option(PODPLAN_SANITIZE "Build with ASan and UBSan" OFF)
option(PODPLAN_TESTS "Build the tests (where cmocka is installed) and the benchmarks"
       ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_XOPEN_SOURCE=700 _DEFAULT_SOURCE _DARWIN_C_SOURCE)
# Fused multiply-adds would let the ranking of near-equal plans differ between processors.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes
                    -Wmissing-prototypes -Wfloat-conversion -Wformat=2 -Wvla
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>)
if(PODPLAN_WERROR)
  add_compile_options(-Werror)
endif()
if(PODPLAN_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()

find_package(Threads REQUIRED)
include(cmake/Libraries.cmake)

include(cmake/Embed.cmake)
podplan_embed(${PROJECT_SOURCE_DIR}/data ${PROJECT_BINARY_DIR}/embedded_data.c)

include(cmake/Architectures.cmake)
podplan_list_architectures(${PROJECT_SOURCE_DIR}/src/model/architectures
                           ${PROJECT_BINARY_DIR}/architectures.c)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(podplan_objects OBJECT ${sources} ${PROJECT_BINARY_DIR}/embedded_data.c
                                   ${PROJECT_BINARY_DIR}/architectures.c)
target_include_directories(podplan_objects PUBLIC include src)
target_compile_definitions(podplan_objects PRIVATE PP_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(podplan_objects PUBLIC podplan_json podplan_yaml podplan_zlib Threads::Threads
                                             ${CMAKE_DL_LIBS} m ${iconv_library})

add_library(podplan SHARED)
add_library(podplan::podplan ALIAS podplan)
target_link_libraries(podplan PRIVATE podplan_objects)
target_include_directories(podplan INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(podplan PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# The program holds the library's code, so it runs wherever it is copied.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(podplan_cli ${cli_sources})
target_link_libraries(podplan_cli PRIVATE podplan_objects)
set_target_properties(podplan_cli PROPERTIES OUTPUT_NAME podplan)

include(cmake/Install.cmake)
include(cmake/Runtime.cmake)
include(cmake/Python.cmake)

if(PODPLAN_TESTS)
  add_subdirectory(bench)
  # scripts/fuzz builds these; listing them here tells the linter how they compile.
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
  if(fuzz_sources)
    add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
    target_link_libraries(fuzz_targets PRIVATE podplan_objects)
    # What scripts/fuzz does not instrument, it takes from here.
    add_library(podplan_archive STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:podplan_objects>)
  endif()
  find_package(PkgConfig)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
  endif()
  if(CMOCKA_FOUND)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
