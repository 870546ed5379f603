set(files segment.h elements.cuh service.cu compare.cu scales.cu)
list(TRANSFORM files PREPEND "${CMAKE_CURRENT_LIST_DIR}/")
tt_embed(tt_worker service "${PROJECT_SOURCE_DIR}/src/plan/encoding.h" ${files})
tt_embed(tt_worker arithmetic "${CMAKE_CURRENT_LIST_DIR}/arithmetic.cu")
