// A static Go program, which makes its system calls itself and has small stacks.
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	if os.Args[1] != "goroutines" {
		fmt.Printf("%s\n", must(io.ReadAll(must(http.Get(os.Args[1])).Body)))
		return
	}
	var done sync.WaitGroup
	var matched atomic.Int32
	for number := 0; number < 2000; number++ {
		done.Add(1)
		go func(number int) {
			defer done.Done()
			if number%20 == 0 {
				runtime.LockOSThread() // The thread then ends with the goroutine.
			}
			path := fmt.Sprint("/tmp/goroutine-", number)
			must(0, os.WriteFile(path, []byte(path), 0o600))
			if string(must(os.ReadFile(path))) == path {
				matched.Add(1)
			}
			must(0, os.Remove(path))
		}(number)
	}
	done.Wait()
	fmt.Printf("%d %s", matched.Load(), must(exec.Command("sh", "-c", "echo child").Output()))
}
