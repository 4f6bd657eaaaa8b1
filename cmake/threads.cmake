# The build under ThreadSanitizer. GLib is linked statically, so that its calls to its own locks are wrapped too.
pkg_check_modules(GLIB REQUIRED glib-2.0)
find_library(GLIB_ARCHIVE libglib-2.0.a HINTS ${GLIB_LIBDIR})
list(REMOVE_ITEM GLIB_STATIC_LIBRARIES glib-2.0)
get_target_property(LINKED PkgConfig::DEPS INTERFACE_LINK_LIBRARIES)
list(FILTER LINKED EXCLUDE REGEX libglib)
set_target_properties(PkgConfig::DEPS PROPERTIES
    INTERFACE_LINK_LIBRARIES "${LINKED};${GLIB_ARCHIVE};${GLIB_STATIC_LIBRARIES}")
target_sources(sinter_core INTERFACE $<TARGET_OBJECTS:thread_order>)
add_dependencies(sinter_core thread_order)
foreach(name g_mutex_lock g_mutex_trylock g_mutex_unlock g_mutex_clear g_cond_wait g_cond_wait_until
             g_atomic_ref_count_dec g_once_impl g_once_init_leave json_delete)
    target_link_options(sinter_core INTERFACE LINKER:--wrap=${name})
endforeach()

foreach(fault none wrong_lock lock_order)
    add_test(NAME planted_${fault} COMMAND planted ${fault})
    set_tests_properties(planted_${fault} PROPERTIES LABELS threads)
endforeach()
set_tests_properties(planted_wrong_lock PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
set_tests_properties(planted_lock_order PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: lock-order-inversion")

set(THREADED test_catalogs test_change test_compact test_compact_faults test_deleted_rows test_digest test_expire
             test_handles test_orphans test_plan_sorting test_rewrite_manifests test_round_trips test_scan test_sort
             test_store)
set_property(TEST ${THREADED} APPEND PROPERTY LABELS threads)
add_custom_target(threaded DEPENDS sinter planted ${THREADED})
