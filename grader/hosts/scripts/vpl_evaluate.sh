#!/bin/bash
# VPL sends binary files as base64. None may replace an existing file: vpl_environment.sh runs unconfined.
for file in ./*.b64; do
    [ -f "$file" ] && [ ! -e "${file%.b64}" ] && base64 -d "$file" > "${file%.b64}"
done
rm -rf vpl_execution vpl_wexecution vpl_webexecution
cat > vpl_execution <<'SCRIPT'
#!/bin/bash
. ./vpl_environment.sh
work=$(mktemp -d)
base64 -d <<'END_OF_ARCHIVE' | tar -xzm -C "$work"
PACKAGE
END_OF_ARCHIVE
# Students see all that is printed, so the messages for staff on stderr are dropped.
sh "$work/numgrade/run.sh" "$PWD" "${VPL_GRADEMIN:-0}" "${VPL_GRADEMAX:-100}" 2>/dev/null
rm -rf "$work"
SCRIPT
chmod 700 vpl_execution
