/* Where results are kept when nobody says. */
#ifndef TT_STORE_DEFAULT_H
#define TT_STORE_DEFAULT_H

#define TT_DEFAULT_STORE "tiletune.db"

#endif
