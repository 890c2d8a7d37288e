include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/plait)
set_target_properties(plait_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS plait_cli)
install(TARGETS plait EXPORT plait)
install(EXPORT plait NAMESPACE plait:: FILE plait-targets.cmake DESTINATION ${package_folder})
install(DIRECTORY src/plait TYPE INCLUDE FILES_MATCHING PATTERN *.hpp PATTERN *.cuh PATTERN page EXCLUDE)

if(PLAIT_HAS_CUDA)
  get_target_property(cudart CUDA::cudart_static IMPORTED_LOCATION)
  cmake_path(GET cudart PARENT_PATH cudart_folder)
endif()
configure_package_config_file(cmake/plait-config.cmake.in plait-config.cmake
  INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(plait-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/plait-config.cmake ${PROJECT_BINARY_DIR}/plait-config-version.cmake
  DESTINATION ${package_folder})
