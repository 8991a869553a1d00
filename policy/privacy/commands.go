package privacy

import (
	"path"
	"slices"
	"strings"
)

// commandReach is how far back from an option its program is looked for.
const commandReach = 300

var (
	mpiLaunchers = setOf("mpirun mpiexec orterun horovodrun deepspeed")
	jobLaunchers = setOf("srun sbatch salloc SBATCH pdsh clush")
	loginTools   = setOf("docker podman nerdctl buildah skopeo oras registry az oc cf")
)

// optionRole is the role of the argument that follows some words, where only the program says what that is.
func optionRole(words []string) role {
	if len(words) < 2 {
		return plain
	}
	option, before := words[len(words)-1], words[:len(words)-1]
	previous := path.Base(before[len(before)-1])
	switch option {
	case "-H":
		if isOptionOf(mpiLaunchers, before) {
			return host
		}
	case "-w":
		if isOptionOf(jobLaunchers, before) {
			return host
		}
	case "-p":
		login := slices.Index(before, "login")
		if previous == "sshpass" || (login > 0 && loginTools[path.Base(before[login-1])]) {
			return secret
		}
	case "login":
		if previous == "wandb" {
			return maybeSecret
		}
	case "--relogin":
		return optionRole(before)
	}
	return plain
}

// isOptionOf reports whether only options follow a launcher. Later ones belong to the program that it starts.
func isOptionOf(launchers map[string]bool, words []string) bool {
	for i, word := range slices.Backward(words) {
		if launchers[strings.TrimPrefix(path.Base(word), "#")] {
			return true
		}
		isArgument := i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=")
		if !isArgument && !strings.HasPrefix(word, "-") {
			return false
		}
	}
	return false
}

// option looks at the argument after a word that optionRole knows.
func (s *searcher) option(end int) {
	command := strings.ReplaceAll(s.text[max(0, end-commandReach):end], "\\\n", " ")
	command = command[strings.LastIndexAny(command, "\n;&|")+1:]
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(spaces+quotes+`\,[(`, r) })
	of := optionRole(words)
	if of == plain {
		return
	}
	from, to, quoted := s.valueAt(s.nextArgument(s.skip(end, quotes+"=")), true)
	if from == to || s.text[from] == '-' {
		return
	}
	if !quoted {
		to = min(to, s.until(from, quotes))
	}
	s.judge(of, from, to)
}

// takesSeveral reports whether a flag's arguments go on until the next flag, as those of vLLM's --api-key do.
func takesSeveral(flag string) bool {
	if !isFlag(flag) {
		return false
	}
	of := roleOf(flag)
	isPlural := strings.HasSuffix(flag, "s") && !strings.HasSuffix(flag, "ss")
	return (of == host || of.isSecret()) && (isPlural || flag == "--api-key" || flag == "--api_key")
}

// isFurtherArgument tells one more value of a flag from the next flag, a mark of the shell or a model's name.
func isFurtherArgument(word string) bool {
	isModel := strings.Count(word, "/") == 1 && strings.Contains(word, "-")
	return word != "" && !isModel && !strings.ContainsAny(word[:1], "-#") && !strings.ContainsAny(word, "<>")
}

// furtherValues judges what follows a first value: the other arguments of a flag, or the other items of a list.
func (s *searcher) furtherValues(of role, at int, quoted bool) {
	const mostValues = 256
	for range mostValues {
		if quoted {
			at = s.skip(at, `\`) + 1
		}
		if at >= len(s.text) {
			return
		}
		next := s.nextArgument(at)
		from, to, isQuoted := s.valueAt(next, false)
		if next == at || !isFurtherArgument(s.text[from:to]) {
			return
		}
		s.judge(of, from, to)
		s.valueEnd = max(s.valueEnd, to)
		at, quoted = to, isQuoted
	}
}

// arguments follows a command line that comes as a list.
type arguments struct {
	words   []string // the latest ones
	several role     // of the flag at hand, if it takes several values
}

// next takes the next argument, and returns the role that those before it give to it.
func (a *arguments) next(word string) role {
	const mostWords = 64
	of := a.several
	if named := optionRole(a.words); named != plain {
		of = named
	}
	if len(a.words) == mostWords {
		a.words = a.words[1:]
	}
	a.words = append(a.words, word)
	switch {
	case takesSeveral(word):
		a.several = roleOf(word)
		return plain
	case strings.HasPrefix(word, "-"), a.several != plain && !isFurtherArgument(word):
		a.several = plain
		return plain
	case a.several.isSecret() && isPlaceholder(word):
		a.several = plain
	}
	return of
}

// netrc looks at the word "password" in "machine HOST login USER password SECRET".
func (s *searcher) netrc(start, end int) {
	const reach = 200
	if s.byteAt(end) != ' ' && s.byteAt(end) != '\t' {
		return
	}
	first := max(0, start-reach)
	before := s.text[first:start]
	machine := strings.LastIndex(before, "machine ")
	entryStart := max(machine, strings.LastIndex(before, "default"), 0)
	entry := strings.Fields(before[entryStart:])
	mark := s.byteAt(first + entryStart - 1)
	startsLine := mark == 0 || strings.IndexByte("\n"+quotes, mark) >= 0
	switch {
	case len(entry) == 4 && entry[0] == "machine" && entry[2] == "login" && (startsLine || looksLikeHost(entry[1])):
		name := s.skip(first+machine+len("machine"), spaces)
		s.judge(host, name, name+len(entry[1]))
	case len(entry) == 3 && entry[0] == "default" && entry[1] == "login" && startsLine && entry[2] != "and":
	default:
		return
	}
	from, to, _ := s.valueAt(end, true)
	s.judge(secret, from, to)
}
