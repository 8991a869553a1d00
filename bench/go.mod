module example.com/fpm/bench

go 1.26.0
