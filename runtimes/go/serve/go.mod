module kaon/serve

go 1.19

require kaon v0.0.0

replace kaon => ../starter/kaon
