-- A strategy: find the tiles with the padding held still, then fix the tiles and tune the padding.
--   tiletune replay results/sgemm_h100.csv --strategy scripts/staged.lua --budget 60

return function(s)
  local held = {}
  for name, values in pairs(s.space.params) do
    if name:lower():find("pad") then held[name] = values[1] end
  end

  local tilings = s.space:where(held)
  s:measure(tilings:sample(math.min(s:remaining() // 3 + 1, 100)))
  local best
  while s:best() ~= best do
    best = s:best()
    s:measure(tilings:neighbors(best.config, 1))
  end
  if not best then return end

  local tiles = {}
  for name, value in pairs(best.config) do
    if held[name] == nil then tiles[name] = value end
  end
  s:measure(s.space:where(tiles))
end
