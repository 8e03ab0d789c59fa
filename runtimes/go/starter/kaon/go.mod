module kaon

go 1.19
