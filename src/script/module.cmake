file(GLOB lua_modules CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/lua/*.lua")
tt_embed(tt_script lua ${lua_modules})
