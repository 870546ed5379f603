# Lets the model's loops be vectorised, and keeps their results the same on every instruction set.
target_compile_options(tt_search PRIVATE -fno-trapping-math -fno-math-errno -ffp-contract=off)
