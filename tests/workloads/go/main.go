// Does what $MODE names. Each fault in touch() has a known chain of callers.
package main

import (
	"syscall"
	"unsafe"
)

const pages = 300

type node struct {
	next *node
	rest [7]uintptr
}

var modes = map[string]func(){
	"chase": ring, "faults": faults, "collect": collect, "clock": clock, "deep": deep,
}
var kept *node
var done = make(chan bool)

func fresh() *[pages << 12]byte {
	memory, _ := syscall.Mmap(-1, 0, pages<<12, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON)
	syscall.Madvise(memory, syscall.MADV_NOHUGEPAGE)
	return (*[pages << 12]byte)(unsafe.Pointer(&memory[0]))
}

func store(at *byte) {
	*at = 1 // the store
}

func visit(at *byte) {
	store(at) // calls store
}

// It has no frame.
//
//go:noinline
func touch(at *byte) {
	if at != nil {
		visit(at) // calls visit
	}
}

//go:noinline
func first() {
	memory := fresh()
	for page := 0; page < pages; page++ {
		touch(&memory[page<<12])
	}
}

//go:noinline
func second() {
	memory := fresh()
	for page := 0; page < pages/3; page++ {
		touch(&memory[page<<12])
	}
	done <- true
}

func faults() {
	first()
	go second()
	<-done
}

//go:noinline
func chase(at *node, steps int) *node {
	for ; steps > 0; steps-- {
		at = at.next // the load
	}
	return at
}

func link(count int) *node {
	nodes := make([]node, count)
	for i := range nodes {
		nodes[i].next = &nodes[(i*1664525+1013904223)&(count-1)]
	}
	return &nodes[0]
}

//go:linkname nanotime runtime.nanotime
func nanotime() int64

func cpuTime() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func repeat(work func()) {
	for end := cpuTime() + 250e6; cpuTime() < end; {
		work()
	}
}

func ring() {
	kept = link(1 << 18)
	// The set-up can take as long as one round, if a hypervisor has to provide its pages.
	for end := 5 * cpuTime(); cpuTime() < end; {
		repeat(func() { kept = chase(kept, 100000) })
	}
}

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func collect() {
	var trees [4]*tree
	round := 0
	repeat(func() {
		round++
		trees[round%len(trees)] = grow(14)
	})
}

// The runtime has to move it to a larger stack.
//
//go:noinline
func makeRoom() {
	var room [1 << 16]byte
	touch(&room[0])
}

// It is 16 KB deep when its stack has to grow again.
//
//go:noinline
func descend(depth int) {
	var room [1 << 10]byte
	touch(&room[0])
	if depth > 0 {
		descend(depth - 1)
	} else {
		makeRoom()
	}
}

// A new stack in a huge page would take no fault, so the program starts again without them.
func deep() {
	const setTHPDisable, getTHPDisable = 41, 42
	if off, _, _ := syscall.RawSyscall6(syscall.SYS_PRCTL, getTHPDisable, 0, 0, 0, 0, 0); off == 0 {
		syscall.RawSyscall6(syscall.SYS_PRCTL, setTHPDisable, 1, 0, 0, 0, 0)
		syscall.Exec("/proc/self/exe", []string{"workload"}, syscall.Environ())
	}
	descend(15)
}

func clock() {
	repeat(func() {
		for i := 0; i < 10000; i++ {
			nanotime()
		}
	})
}

// With $WAITS, it prints a line, and works once it has read one.
func main() {
	if _, waits := syscall.Getenv("WAITS"); waits {
		syscall.Write(1, []byte("ready\n"))
		syscall.Read(0, make([]byte, 1))
	}
	mode, _ := syscall.Getenv("MODE")
	modes[mode]()
}
