-- A strategy: sample a grid of every other value, then search closely around the best, until nothing near is better.
--   tiletune replay results/sgemm_h100.csv --strategy scripts/coarse_fine.lua --budget 60

return function(s)
  local grid = {}
  for name, values in pairs(s.space.params) do
    grid[name] = {}
    for i = 1, #values, #values > 2 and 2 or 1 do table.insert(grid[name], values[i]) end
  end
  local coarse = s.space:where(grid)
  if coarse.size == 0 then coarse = s.space end
  s:measure(coarse:sample(math.min(s:remaining() // 2 + 1, 100)))

  local centre
  while s:best() ~= centre do
    centre = s:best()
    s:measure(s.space:neighbors(centre.config, 2))
  end
end
