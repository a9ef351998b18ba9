//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// helperName is the argv[0] under which this binary confines itself and then becomes the program.
const helperName = "countersign-sandbox"

// The descriptors that the helper inherits.
const (
	ordersFD = 3 + iota
	rulesetFD
)

// orders travel by socket, so that the program's environment has no say in how the helper runs.
type orders struct {
	Argv, Env []string
	Network   bool
	Landlock  landlockABI
}

// hooked is set by Main. Without it, running this binary again would start the service again.
var hooked bool

// Main must be the first call of main. In a helper that Start has run, it does not return.
func Main() {
	hooked = true
	if len(os.Args) != 1 || os.Args[0] != helperName {
		return
	}
	fmt.Fprintln(os.Stderr, becomeProgram())
	os.Exit(126)
}

func (c Command) confine(program, private string) (launch, error) {
	if !hooked {
		return launch{}, errors.New("this binary does not call sandbox.Main")
	}
	abi, err := kernelLandlock()
	if err != nil {
		return launch{}, noSandbox(fmt.Sprintf("it needs Landlock, from Linux 5.13, which is off or missing here (%v)", err))
	}
	grants, err := c.grants(program, private)
	if err != nil {
		return launch{}, err
	}
	ruleset, err := abi.ruleset(grants)
	if err != nil {
		return launch{}, noSandbox(err.Error())
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return launch{}, errors.Join(err, ruleset.Close())
	}
	helper := os.NewFile(uintptr(pair[0]), "helper")
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{helperName}, Dir: c.Dir, Env: []string{},
		ExtraFiles: []*os.File{os.NewFile(uintptr(pair[1]), "orders"), ruleset},
	}
	o := orders{Argv: append([]string{program}, c.Args...), Env: c.environment(private), Network: c.Network, Landlock: abi}
	return launch{cmd: cmd, release: func(ended <-chan struct{}) {
		if listener, found := o.deliver(helper); found {
			referee{grants: grants, group: cmd.Process.Pid}.serve(listener, ended)
		}
	}}, nil
}

// deliver sends the orders and returns the filter's listener. A helper that fails ends, and says why.
func (o orders) deliver(helper *os.File) (listener int, found bool) {
	defer helper.Close()
	if gob.NewEncoder(helper).Encode(o) != nil {
		return 0, false
	}
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, _ := unix.Recvmsg(int(helper.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) == 0 {
		return 0, false
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, false
	}
	return fds[0], true
}

// becomeProgram returns only on failure.
func becomeProgram() error {
	var o orders
	service := os.NewFile(ordersFD, "orders")
	defer service.Close()
	if err := gob.NewDecoder(service).Decode(&o); err != nil {
		return fmt.Errorf("read the sandbox's orders: %w", err)
	}
	// Each restriction binds the calling thread, which is the one that survives exec.
	runtime.LockOSThread()
	if err := o.restrict(); err != nil {
		return noSandbox(err.Error())
	}
	return fmt.Errorf("run %s: %w", o.Argv[0], unix.Exec(o.Argv[0], o.Argv, o.Env))
}

func (o orders) restrict() error {
	// The service may itself have inherited descriptors that stay open across exec.
	if err := unix.CloseRange(ordersFD, ^uint(0), unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close inherited files: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	if err := o.Landlock.enter(rulesetFD); err != nil {
		return fmt.Errorf("enter Landlock: %w", err)
	}
	refusals := o.refusals(os.Getpid())
	listener, err := loadFilter(refusals, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if err == nil {
		err = unix.Sendmsg(ordersFD, []byte{0}, unix.UnixRights(listener), nil, 0)
	} else if errors.Is(err, unix.EBUSY) {
		// A container's manager holds the only listener there may be. The referee's calls then fail.
		_, err = loadFilter(refusals, 0)
	}
	if err != nil {
		return fmt.Errorf("load the seccomp filter: %w", err)
	}
	return nil
}

// dropCapabilities leaves root one power: to use a granted path that belongs to another user.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	kept := held[0].Permitted & (1 << unix.CAP_DAC_OVERRIDE)
	held = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &held[0])
}
