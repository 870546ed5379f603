# Two lists, so that the public library gets the timer's kernels without the worker's.
tt_embed(tt_gpu timer "${CMAKE_CURRENT_LIST_DIR}/timer.ptx")
tt_embed(tt_gpu service "${CMAKE_CURRENT_LIST_DIR}/service.cu")
