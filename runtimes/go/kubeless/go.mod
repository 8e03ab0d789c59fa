module kaon/kubeless

go 1.19

require (
	github.com/kubeless/kubeless v0.0.0
	kaon v0.0.0
	kaon/serve v0.0.0
)

replace (
	github.com/kubeless/kubeless => ./api
	kaon => ../starter/kaon
	kaon/serve => ../serve
)
