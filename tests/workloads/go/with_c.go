package main

// #cgo CFLAGS: -D_GNU_SOURCE
// void touch_in_c(char *memory, int pages);
// void call_back(void);
// int call_briefly(void);
// void start_steps(char *memory);
// void stop_steps(void);
import "C"
import (
	"runtime"
	"syscall"
	"unsafe"
)

var large []byte

//go:noinline
func throughC() {
	C.touch_in_c((*C.char)(unsafe.Pointer(fresh())), pages)
	C.call_back()
}

//export calledBack
func calledBack() {
	first()
}

//export calledBriefly
func calledBriefly() {
	touch(nil)
}

//go:noinline
func stepped(page *C.char) {
	C.start_steps(page)
	C.call_briefly()
	syscall.Write(-1, nil)
	large = make([]byte, 1<<16) // on the thread's stack
	nanotime()
	C.stop_steps()
}

// The first round is unwound in user space, and the next mostly by BPF.
func steps() {
	runtime.LockOSThread()
	makeRoom() // for the signal handler
	for round := 0; round < 2; round++ {
		stepped((*C.char)(unsafe.Pointer(fresh())))
	}
	syscall.Write(0, []byte(".")) // no more pauses
}

func init() {
	modes["cgo"] = throughC
	modes["steps"] = steps
}
