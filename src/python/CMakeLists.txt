find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(plait_python STABLE_ABI NB_SUPPRESS_WARNINGS module.cpp flow.cpp jobs.cpp)
get_target_property(nanobind_library plait_python LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(plait_python PRIVATE plait_commands)
target_link_options(plait_python PRIVATE -Wl,--exclude-libs,ALL)  # CUDA's runtime is PyTorch's too
set(package ${PROJECT_BINARY_DIR}/python/plait)
set_target_properties(plait_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

# So that PYTHONPATH=build/python finds the whole package.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/plait plait/*.py)
file(MAKE_DIRECTORY ${package})
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/plait/${source} ${package}/${source} SYMBOLIC)
endforeach()

if(SKBUILD)
  set_target_properties(plait_python plait_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS plait_python LIBRARY DESTINATION plait)
  install(TARGETS plait_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  if(PLAIT_LICENCES)
    install(DIRECTORY ${PLAIT_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
  endif()
endif()
