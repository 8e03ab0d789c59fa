module kaon/fission

go 1.19

require (
	kaon v0.0.0
	kaon/serve v0.0.0
)

replace (
	kaon => ../starter/kaon
	kaon/serve => ../serve
)
