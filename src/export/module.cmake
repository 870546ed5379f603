file(GLOB assets CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/assets/*")
tt_embed(tt_export assets ${assets})
