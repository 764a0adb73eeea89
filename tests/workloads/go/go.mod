module workload

go 1.15
