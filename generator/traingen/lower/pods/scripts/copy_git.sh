# Argument: a folder. It gets a git that runs in any image, since it brings its own libraries and their loader.
set -eu
top=$1 core=$(git --exec-path)
mkdir -p "$top/bin" "$top/core" "$top/lib" "$top/templates"
cp -L "$(command -v git)" "$core/git-remote-https" "$top/lib"
for library in $({ ldd "$top/lib/git"; ldd "$top/lib/git-remote-https"; } | tr ' \t' '\n\n' | grep ^/ | sort -u); do
  cp -Lf "$library" "$top/lib"
done
loader=$(ls "$top"/lib/ld*.so*)
# Some builds of git keep these scripts in a package of their own.
cp -L "$core"/git-submodule "$core"/git-sh-setup "$core"/git-sh-i18n "$top/core" 2>/dev/null || true
cp -L /etc/ssl/certs/ca-certificates.crt "$top" 2>/dev/null || true
wrap() {
  cat >"$top/$1" <<END
#!/bin/sh
[ -f /etc/ssl/certs/ca-certificates.crt ] || : "\${GIT_SSL_CAINFO:=\${SSL_CERT_FILE:-$top/ca-certificates.crt}}"
export GIT_EXEC_PATH=$top/core GIT_TEMPLATE_DIR=$top/templates GIT_SSL_CAINFO
exec $loader --library-path $top/lib $top/lib/$2 "\$@"
END
  chmod +x "$top/$1"
}
wrap bin/git git
wrap core/git git
wrap core/git-upload-pack 'git upload-pack'
wrap core/git-remote-http git-remote-https
wrap core/git-remote-https git-remote-https
