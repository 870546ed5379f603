std = "lua54"
max_line_length = 120
codes = true
exclude_files = { "build*/", ".deps/" }
-- A job's callbacks have fixed signatures, such as run(gpu, c, p, b), and read better with every name in place.
unused_args = false
