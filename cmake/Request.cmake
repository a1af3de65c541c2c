# What Python is told at configure time, as JSON. Users' text never passes through a CMake list.

function(_triton_aot_json_string out text)
  string(REPLACE "\\" "\\\\" text "${text}")
  string(REPLACE "\"" "\\\"" text "${text}")
  set(${out} "\"${text}\"" PARENT_SCOPE)
endfunction()

# Appends `"key": "text"` to the members in the variable that `into` names.
function(_triton_aot_json_member into key text)
  _triton_aot_json_string(quoted "${text}")
  set(${into} "${${into}}, \"${key}\": ${quoted}" PARENT_SCOPE)
endfunction()

# Sets `out` to the member "arguments", holding those of the calling function one by one.
macro(_triton_aot_json_arguments out count)
  set(${out} "")
  math(EXPR _last "${count} - 1")
  foreach(_index RANGE ${_last})
    _triton_aot_json_string(_quoted "${ARGV${_index}}")
    string(APPEND ${out} ", ${_quoted}")
  endforeach()
  string(SUBSTRING "${${out}}" 2 -1 ${out})
  set(${out} "\"arguments\": [${${out}}]")
endmacro()

# The kernels declared so far, other than those in ARGN, as a JSON array.
function(_triton_aot_json_kernels out)
  get_property(names GLOBAL PROPERTY _TRITON_AOT_KERNELS)
  list(REMOVE_ITEM names "" ${ARGN})
  set(items "")
  set(separator "")
  foreach(name IN LISTS names)
    get_property(item GLOBAL PROPERTY "_TRITON_AOT_KERNEL_${name}")
    string(APPEND items "${separator}${item}")
    set(separator ", ")
  endforeach()
  set(${out} "[${items}]" PARENT_SCOPE)
endfunction()

# An environment variable's last value, as a later reconfigure may run in another shell.
function(_triton_aot_environment out variable)
  # pip's builds are each given their own environment.
  if(DEFINED ENV{${variable}} OR SKBUILD)
    set(_TRITON_AOT_ENV_${variable} "$ENV{${variable}}" CACHE INTERNAL "")
  endif()
  set(${out} "${_TRITON_AOT_ENV_${variable}}" PARENT_SCOPE)
endfunction()

# A CMake variable, else the environment's.
function(_triton_aot_setting out variable)
  _triton_aot_environment(value ${variable})
  if(NOT "${${variable}}" STREQUAL "")
    set(value "${${variable}}")
  endif()
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

function(_triton_aot_json_settings out)
  set(members "\"\": \"\"")
  foreach(
    name
    ARCHS
    PTXAS
    LINE_INFO
    TIMEOUT
    JOBS
  )
    _triton_aot_setting(value TRITON_AOT_${name})
    _triton_aot_json_member(members TRITON_AOT_${name} "${value}")
  endforeach()
  set(${out} "{${members}}" PARENT_SCOPE)
endfunction()

# Enabling the CUDA language fills this variable with nvcc's default, which says nothing of the user's cards.
function(_triton_aot_chosen_cuda_architectures out)
  get_property(help CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  set(value "${CMAKE_CUDA_ARCHITECTURES}")
  _triton_aot_environment(from_environment CUDAARCHS)
  if(
    NOT value
    OR
      (
        help STREQUAL "CUDA architectures"
        AND value MATCHES "^[3-7][0-9]$"
        AND NOT from_environment
        AND value STREQUAL "$CACHE{CMAKE_CUDA_ARCHITECTURES}"
      )
  )
    set(value "")
  endif()
  set(${out} "${value}" PARENT_SCOPE)
endfunction()

# The lists of architectures that the project has for its other compilers.
function(_triton_aot_json_architecture_lists out)
  set(members "\"\": \"\"")
  _triton_aot_chosen_cuda_architectures(value)
  _triton_aot_json_member(members CMAKE_CUDA_ARCHITECTURES "${value}")
  if(CMAKE_HIP_ARCHITECTURES)
    _triton_aot_json_member(members CMAKE_HIP_ARCHITECTURES "${CMAKE_HIP_ARCHITECTURES}")
  endif()
  foreach(name GPU_TARGETS AMDGPU_TARGETS)
    if("${${name}}" MATCHES "^gfx") # a project may have its own use for such a name
      _triton_aot_json_member(members ${name} "${${name}}")
    endif()
  endforeach()
  foreach(name TORCH_CUDA_ARCH_LIST PYTORCH_ROCM_ARCH)
    _triton_aot_setting(value ${name})
    _triton_aot_json_member(members ${name} "${value}")
  endforeach()
  set(${out} "{${members}}" PARENT_SCOPE)
endfunction()

function(_triton_aot_existing_type out target)
  set(type "")
  if(TARGET "${target}")
    get_target_property(type "${target}" TYPE)
    get_target_property(imported "${target}" IMPORTED)
    get_target_property(aliased "${target}" ALIASED_TARGET)
    if(aliased)
      set(type ALIAS)
    elseif(imported)
      set(type IMPORTED)
    endif()
  endif()
  set(${out} "${type}" PARENT_SCOPE)
endfunction()

# The file that may hold [tool.triton-aot].
function(_triton_aot_pyproject out)
  # scikit-build-core starts CMake in the project's folder, which need not be the source folder. A reconfigure
  # that the build tool starts runs elsewhere.
  if(SKBUILD)
    execute_process(COMMAND pwd -P OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(EXISTS "${folder}/pyproject.toml")
      set(_TRITON_AOT_PYPROJECT "${folder}/pyproject.toml" CACHE INTERNAL "")
    endif()
  endif()
  if(TRITON_AOT_PYPROJECT)
    cmake_path(ABSOLUTE_PATH TRITON_AOT_PYPROJECT BASE_DIRECTORY "${CMAKE_SOURCE_DIR}" OUTPUT_VARIABLE file)
  elseif(EXISTS "${_TRITON_AOT_PYPROJECT}")
    set(file "${_TRITON_AOT_PYPROJECT}")
  elseif(EXISTS "${CMAKE_SOURCE_DIR}/pyproject.toml")
    set(file "${CMAKE_SOURCE_DIR}/pyproject.toml")
  else()
    set(file "")
  endif()
  set(${out} "${file}" PARENT_SCOPE)
endfunction()

# The members of the request for one library, but for the kernels. `members` starts as its arguments.
function(_triton_aot_json_library out target members)
  _triton_aot_pyproject(pyproject)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pyproject})
  _triton_aot_existing_type(existing_type "${target}")
  _triton_aot_json_architecture_lists(lists)
  _triton_aot_json_settings(settings)
  _triton_aot_json_member(members project "${PROJECT_NAME}")
  _triton_aot_json_member(members binary_dir "${CMAKE_CURRENT_BINARY_DIR}")
  _triton_aot_shared_folder(shared)
  _triton_aot_json_member(members shared_folder "${shared}")
  _triton_aot_json_member(members pyproject "${pyproject}")
  _triton_aot_json_member(members existing_type "${existing_type}")
  string(APPEND members ", \"architecture_lists\": ${lists}")
  set(${out} "${members}, \"variables\": ${settings}" PARENT_SCOPE)
endfunction()
