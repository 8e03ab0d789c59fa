module kaon/builder

go 1.19
