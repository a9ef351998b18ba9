#!/bin/sh
# Rewrites assets/lib from the packages that package-lock.json pins. Run it as `make vendor`.
set -eu
esbuild libraries.js --bundle --minify --format=esm --legal-comments=none --log-level=warning --outfile=assets/lib/index.min.js
cp node_modules/@fontsource-variable/inter/files/inter-latin-wght-normal.woff2 assets/lib/inter.woff2
for name in preact htm marked lucide @fontsource-variable/inter; do
	printf '==== %s %s ====\n\n' "$name" "$(node -p "require('./node_modules/$name/package.json').version")"
	cat "node_modules/$name/LICENSE"
	echo
done >assets/lib/LICENSES.txt
