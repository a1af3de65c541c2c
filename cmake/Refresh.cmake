# Libraries that share kernel files get one rule that answers an edit for all of them, ahead of their own rules.

function(_triton_aot_shared_folder out)
  set(${out} "${CMAKE_BINARY_DIR}/CMakeFiles/triton-aot" PARENT_SCOPE)
endfunction()

# `files` has a hash for each of the library's kernel files.
function(_triton_aot_note_kernel_files rules folder files)
  get_property(known GLOBAL PROPERTY _TRITON_AOT_RULES)
  if(NOT known)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _triton_aot_add_refresh)
  endif()
  set_property(GLOBAL APPEND PROPERTY _TRITON_AOT_RULES "${rules}")
  set_target_properties("${rules}" PROPERTIES _TRITON_AOT_FOLDER "${folder}" _TRITON_AOT_FILES "${files}")
  foreach(file IN LISTS files)
    set_property(GLOBAL APPEND PROPERTY _TRITON_AOT_USERS_${file} "${rules}")
  endforeach()
endfunction()

function(_triton_aot_rules_that_share_files out)
  get_property(all GLOBAL PROPERTY _TRITON_AOT_RULES)
  set(sharing "")
  foreach(rules IN LISTS all)
    get_property(files TARGET "${rules}" PROPERTY _TRITON_AOT_FILES)
    foreach(file IN LISTS files)
      get_property(users GLOBAL PROPERTY _TRITON_AOT_USERS_${file})
      if(NOT users STREQUAL rules)
        list(APPEND sharing "${rules}")
        break()
      endif()
    endforeach()
  endforeach()
  set(${out} "${sharing}" PARENT_SCOPE)
endfunction()

# A library that shares no file any more must load again, which puts its files back in its own depfile.
function(_triton_aot_stop_watching_for_others sharing)
  get_property(all GLOBAL PROPERTY _TRITON_AOT_RULES)
  foreach(rules IN LISTS all)
    get_property(folder TARGET "${rules}" PROPERTY _TRITON_AOT_FOLDER)
    if(NOT rules IN_LIST sharing AND EXISTS "${folder}/watched.json")
      file(REMOVE "${folder}/watched.json")
      file(TOUCH "${folder}/library.json")
    endif()
  endforeach()
endfunction()

function(_triton_aot_add_refresh)
  _triton_aot_rules_that_share_files(sharing)
  _triton_aot_stop_watching_for_others("${sharing}")
  if(NOT sharing)
    return()
  endif()
  _triton_aot_shared_folder(shared)
  set(folders "")
  set(stamps "")
  foreach(rules IN LISTS sharing)
    get_property(folder TARGET "${rules}" PROPERTY _TRITON_AOT_FOLDER)
    _triton_aot_json_string(quoted "${folder}")
    list(APPEND folders "${quoted}")
    list(APPEND stamps "${folder}/outdated")
  endforeach()
  list(JOIN folders ", " folders)
  file(WRITE "${shared}/libraries.json" "[${folders}]")

  _triton_aot_command(step integrations.cmake_bridge)
  add_custom_command(
    OUTPUT "${shared}/refreshed"
    BYPRODUCTS ${stamps}
    COMMAND ${step} refresh "${shared}"
    DEPENDS "${shared}/libraries.json"
    DEPFILE "${shared}/refreshed.d"
    COMMENT "Loading the Triton kernels that libraries share"
    VERBATIM
  )
  add_custom_target(triton_aot_refresh DEPENDS "${shared}/refreshed")
  foreach(rules IN LISTS sharing)
    add_dependencies("${rules}" triton_aot_refresh)
  endforeach()
endfunction()
