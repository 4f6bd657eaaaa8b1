cmake_minimum_required(VERSION 3.16)
project(sinter VERSION 0.2.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(SINTER_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
option(SINTER_WERROR "Make warnings errors" OFF)
option(SINTER_FUZZ "Instrument for libFuzzer; needs clang" OFF)
if(CMAKE_C_COMPILER_LAUNCHER)
    set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON) # ccache passes over what uses them
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET
    glib-2.0 jansson sqlite3 libzstd snappy libdeflate liblz4 libbrotlienc libbrotlidec libxxhash yaml-0.1
    zlib)
# Loaded when first needed, so only their headers are used here: linking them would slow every start.
pkg_check_modules(ON_DEMAND REQUIRED libcurl libpq libmariadb libedit libmicrohttpd libsodium odbc)

add_compile_options(-O2 -g -Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers)
if(CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_COMPILER_VERSION VERSION_LESS 15)
    add_compile_options(-Wno-unused-variable) # it takes a lock held by g_autoptr for one
endif()
add_compile_definitions(_GNU_SOURCE SINTER_VERSION="${PROJECT_VERSION}")
if(SINTER_WERROR)
    add_compile_options(-Werror)
endif()
if(SINTER_SANITIZE)
    add_compile_options(-O1 -g1 -fsanitize=${SINTER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_compile_definitions(SINTER_SANITIZED)
    # Relocating the sanitizers' tables would be a third of the time that a short command takes.
    add_link_options(-fsanitize=${SINTER_SANITIZE} -no-pie)
endif()
if(SINTER_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# The library is compiled once. Programs link the archive; libsinter.so exports only the public names.
file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c src/server/*.c)
if(CLI_SOURCES)
    list(REMOVE_ITEM LIBRARY_SOURCES ${CLI_SOURCES})
endif()
add_library(sinter_objects OBJECT ${LIBRARY_SOURCES})
target_include_directories(sinter_objects PUBLIC include src)
target_include_directories(sinter_objects SYSTEM PUBLIC ${ON_DEMAND_INCLUDE_DIRS})
target_link_libraries(sinter_objects PUBLIC PkgConfig::DEPS Threads::Threads m ${CMAKE_DL_LIBS})
target_precompile_headers(sinter_objects PRIVATE src/base/base.h)
include(cmake/embed.cmake)
embed_text(sinter_objects LANCE_ADAPTER ${PROJECT_SOURCE_DIR}/src/engines/lance/adapter.py)

if(NOT SINTER_SANITIZE)
    # GCC vectorises loops of unknown length only at this level.
    file(GLOB KERNEL_SOURCES src/format/parquet/kernels_*.c)
    set_source_files_properties(${KERNEL_SOURCES} PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
endif()

add_library(sinter_core STATIC)
target_link_libraries(sinter_core PUBLIC sinter_objects)

# Sanitizer runtimes belong to the program that loads a library, so those builds make none.
if(NOT SINTER_SANITIZE)
    set(EXPORTS ${PROJECT_SOURCE_DIR}/src/libsinter.map)
    add_library(sinter_shared SHARED)
    target_link_libraries(sinter_shared PRIVATE sinter_objects)
    target_link_options(sinter_shared PRIVATE LINKER:--version-script=${EXPORTS})
    set_target_properties(sinter_shared PROPERTIES
        OUTPUT_NAME sinter SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${EXPORTS})
endif()

# The command and the server are compiled once too: for the program, Python's module, tests and fuzzers.
add_library(program_objects OBJECT ${CLI_SOURCES})
target_link_libraries(program_objects PRIVATE sinter_objects)
target_precompile_headers(program_objects PRIVATE src/base/base.h)
include(cmake/console.cmake)
embed_console(program_objects)
foreach(shell bash zsh fish)
    string(TOUPPER ${shell} name)
    embed_text(program_objects ${name}_COMPLETION ${PROJECT_SOURCE_DIR}/packaging/completions/sinter.${shell})
endforeach()
add_executable(sinter $<TARGET_OBJECTS:program_objects>)
target_link_libraries(sinter sinter_core)
add_library(sinter_program STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:program_objects>)
target_link_libraries(sinter_program PUBLIC sinter_core)

if(TARGET sinter_shared AND NOT SKBUILD)
    include(cmake/install.cmake)
endif()

# Built here so that clang-tidy knows their flags. The tests build them against an installed library.
file(GLOB EXAMPLE_SOURCES CONFIGURE_DEPENDS examples/*.c)
if(EXAMPLE_SOURCES)
    add_library(examples OBJECT EXCLUDE_FROM_ALL ${EXAMPLE_SOURCES})
    target_include_directories(examples PRIVATE include)
endif()

if(EXISTS ${PROJECT_SOURCE_DIR}/bench)
    add_executable(bench_limits EXCLUDE_FROM_ALL bench/limits.c)
    target_link_libraries(bench_limits sinter_core)
endif()

add_subdirectory(python)

enable_testing()
file(GLOB TEST_SUPPORT CONFIGURE_DEPENDS tests/support/*.c)
# The parts of the server that do no I/O, and so are tested and fuzzed without it.
foreach(name actions credential grants scope signature)
    list(APPEND TEST_SUPPORT src/server/access/${name}.c)
endforeach()
add_library(test_support STATIC EXCLUDE_FROM_ALL ${TEST_SUPPORT})
target_include_directories(test_support PUBLIC tests)
target_compile_definitions(test_support PUBLIC SINTER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC sinter_program)

add_custom_target(unit_tests)
file(GLOB TEST_SOURCES CONFIGURE_DEPENDS tests/unit/test_*.c)
foreach(source ${TEST_SOURCES})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} test_support)
    add_dependencies(unit_tests ${name})
    add_test(NAME ${name} COMMAND ${name})
    # GLib's own allocator would hide its containers from the sanitizers.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT G_SLICE=always-malloc TIMEOUT 1200)
    # In CI only the absence of the public fixtures excuses a skip.
    if("$ENV{CI}" STREQUAL "true" AND EXISTS ${PROJECT_SOURCE_DIR}/../shared/fixtures)
        set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "# SKIP")
    endif()
endforeach()

# These also run at full length, without sanitizers.
set(RACES test_compact_faults test_rounds test_append_commit test_expire test_orphans test_rewrite_manifests)
set_tests_properties(${RACES} PROPERTIES LABELS races)
add_custom_target(races DEPENDS ${RACES})

# Declared in every build, so that clang-tidy finds how they are compiled.
add_library(thread_order OBJECT EXCLUDE_FROM_ALL tests/threads/glib_order.c tests/threads/jansson_order.c)
target_include_directories(thread_order PRIVATE ${DEPS_INCLUDE_DIRS})
add_executable(planted EXCLUDE_FROM_ALL tests/threads/planted.c)
target_link_libraries(planted sinter_core)
if(SINTER_SANITIZE STREQUAL thread)
    include(cmake/threads.cmake)
endif()

# The longest start first, so that none is left running alone.
set_tests_properties(test_rewrite_manifests test_expire test_sort test_orphans PROPERTIES COST 1)

include(cmake/simulation.cmake)

# Without libFuzzer each is a test, which replays its corpus.
add_library(replay OBJECT EXCLUDE_FROM_ALL fuzz/replay.c)
target_link_libraries(replay PRIVATE test_support)
add_custom_target(fuzzers)
file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${FUZZ_SOURCES})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} test_support)
    add_dependencies(fuzzers ${name})
    if(SINTER_FUZZ)
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_link_libraries(${name} replay)
        string(REPLACE fuzz_ ${PROJECT_SOURCE_DIR}/fuzz/corpus/ corpus ${name})
        add_test(NAME ${name} COMMAND ${name} ${corpus} ${name}.input)
        set_tests_properties(${name} PROPERTIES ENVIRONMENT G_SLICE=always-malloc TIMEOUT 1200)
    endif()
endforeach()
