package postgres

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Exists reports whether dir holds the data of a private Postgres.
func Exists(dir string) (bool, error) {
	major, err := dataVersion(dir)
	return major != noData, err
}

// Dump writes one snapshot of a database, with all its schemas, in pg_dump's custom format.
// Postgres must be running on dir, for this process or another.
func Dump(ctx context.Context, dir, database string, out io.Writer) error {
	return runClient(ctx, dir, database, nil, out, "pg_dump", "--format=custom", "--compress=0")
}

// Load fills an empty database from what Dump wrote.
func Load(ctx context.Context, dir, database string, in io.Reader) error {
	return runClient(ctx, dir, database, in, nil, "pg_restore", "--single-transaction", "--no-owner")
}

func runClient(ctx context.Context, dir, database string, in io.Reader, out io.Writer, program string, args ...string) error {
	binDir, err := Find(dir)
	if err != nil {
		return err
	}
	path, err := filepath.Abs(filepath.Join(dir, homeName))
	if err != nil {
		return err
	}
	password, err := os.ReadFile(filepath.Join(path, passwordName))
	if err != nil {
		return err
	}
	home, err := os.Open(path)
	if err != nil {
		return err
	}
	defer home.Close()
	args = append(args, "--host="+pathForClients(home), "--port="+port, "--username="+superuser, "--dbname="+database, "--no-password")
	var complaint bytes.Buffer
	client := command(ctx, nil, filepath.Join(binDir, program), args...)
	client.Env = append(client.Env, "PGPASSWORD="+string(password))
	client.Stdin, client.Stdout, client.Stderr = in, out, &complaint
	if err := client.Run(); err != nil {
		return fmt.Errorf("%s: %w %s", program, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return nil
}
