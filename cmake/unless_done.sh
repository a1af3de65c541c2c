# sh unless_done.sh <command...> <compile | generate> <folder> <rule's number | generator>
#
# Runs the command, unless another rule has done its work. Python would take far longer to find that out.
set -eu
for word; do step=${folder-} folder=${last-} last=$word; done

has_every_output() {
  header=$folder/include/${folder##*/}.triton.h
  for output in "$folder/kernels.c" "$header" "${header}pp" "$folder/images.bin" "$folder/manifest.json"; do
    [ -e "$output" ] || return 1 # the build tool deletes those of a rule that was interrupted
  done
}

if [ "$step" = compile ] && [ -e "$folder/claimed" ]; then
  exec touch "$folder/compiled.$last"
elif [ "$step" = generate ] && [ -e "$folder/generated.log" ] && has_every_output; then
  cat "$folder/generated.log"
  [ "$last" = ninja ] || touch "$folder/kernels.c" "$header" # or Make would run the rule on every build
  exec rm "$folder/generated.log"
fi
exec "$@"
