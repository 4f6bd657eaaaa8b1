# What `make install` puts under the prefix. The files find each other by relative paths, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(PACKAGE_FOLDER ${CMAKE_INSTALL_LIBDIR}/cmake/sinter)
set_target_properties(sinter_shared PROPERTIES EXPORT_NAME sinter)

install(TARGETS sinter)
install(TARGETS sinter_shared EXPORT sinter INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# The Makefile fetches it, after CMake has run.
install(CODE "get_filename_component(DUCKDB [[${PROJECT_BINARY_DIR}/libduckdb.so]] REALPATH)
              file(INSTALL \"\${DUCKDB}\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib/sinter\" RENAME libduckdb.so OPTIONAL)")
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE README.md packaging/copyright TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

install(CODE "execute_process(COMMAND [[$<TARGET_FILE:sinter>]] manual OUTPUT_FILE [[${PROJECT_BINARY_DIR}/sinter.1]]
                              RESULT_VARIABLE failure)
              if(failure)
                  message(FATAL_ERROR \"The manual page could not be made\")
              endif()")
install(FILES ${PROJECT_BINARY_DIR}/sinter.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(SHARE ${CMAKE_INSTALL_DATADIR})
install(FILES packaging/completions/sinter.bash DESTINATION ${SHARE}/bash-completion/completions RENAME sinter)
install(FILES packaging/completions/sinter.zsh DESTINATION ${SHARE}/zsh/site-functions RENAME _sinter)
install(FILES packaging/completions/sinter.fish DESTINATION ${SHARE}/fish/vendor_completions.d)

install(EXPORT sinter NAMESPACE sinter:: FILE sinter-config.cmake DESTINATION ${PACKAGE_FOLDER})
write_basic_package_version_file(sinter-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/sinter-config-version.cmake DESTINATION ${PACKAGE_FOLDER})

file(RELATIVE_PATH INCLUDE_FROM_LIBRARY ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sinter.pc.in sinter.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sinter.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The unit alone names the prefix, which is not known until now.
install(CODE "
    set(PROGRAM [[${CMAKE_INSTALL_BINDIR}/sinter]])
    get_filename_component(PROGRAM \"\${PROGRAM}\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}\")
    configure_file([[${PROJECT_SOURCE_DIR}/packaging/systemd/sinter.service.in]]
                   [[${PROJECT_BINARY_DIR}/sinter.service]] @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/sinter.service DESTINATION lib/systemd/system)
install(FILES packaging/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME sinter.conf)
