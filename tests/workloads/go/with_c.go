package main

// void touch_in_c(char *memory, int pages);
// void call_back(void);
import "C"
import "unsafe"

//go:noinline
func throughC() {
	C.touch_in_c((*C.char)(unsafe.Pointer(fresh())), pages)
	C.call_back()
}

//export calledBack
func calledBack() {
	first()
}

func init() {
	modes["cgo"] = throughC
}
