cmake_minimum_required(VERSION 3.23)
project(decoder CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(TritonAOT CONFIG REQUIRED)

set(SHAPE "${PROJECT_SOURCE_DIR}/tiny.cmake" CACHE FILEPATH "The model's shape.cmake, as convert.py writes it")
include("${SHAPE}")

# ":16" promises aligned memory, so that no kernel needs a second variant.
triton_add_function(
  step
  SOURCE model.py
  SIGNATURE
    "tokens=i32[context + 1]:16, position=i32[]:16,
     keys=bf16[${LAYERS}, context, ${KV_HEADS}, ${HEAD}]:16, values=bf16[${LAYERS}, context, ${KV_HEADS}, ${HEAD}]:16,
     frequencies=fp32[${HEAD} // 2]:16, *embedding=bf16[${VOCABULARY}, ${WIDTH}]:16,
     attention_norm=bf16[${LAYERS}, ${WIDTH}]:16, qkv=bf16[${LAYERS}, (${HEADS} + 2 * ${KV_HEADS}) * ${HEAD}, ${WIDTH}]:16,
     attention_out=bf16[${LAYERS}, ${WIDTH}, ${HEADS} * ${HEAD}]:16, mlp_norm=bf16[${LAYERS}, ${WIDTH}]:16,
     gate_up=bf16[${LAYERS}, 2 * ${MLP}, ${WIDTH}]:16, down=bf16[${LAYERS}, ${WIDTH}, ${MLP}]:16,
     final_norm=bf16[${WIDTH}]:16, eps=fp32"
  RETURNS logits
  WRITES tokens position keys values
  WHERE "2 <= context <= 131072"
)
triton_link_kernels(ops KERNELS step)

add_executable(decoder main.cpp)
target_link_libraries(decoder PRIVATE ops TritonAOT::driver)
target_compile_definitions(
  decoder
  PRIVATE "MODEL_SHAPE=${LAYERS},${WIDTH},${HEADS},${KV_HEADS},${HEAD},${MLP},${VOCABULARY}"
)
