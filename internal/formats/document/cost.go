package document

import "errors"

// MaxParsed is the memory that the JSON of one file may take once parsed. Small values take many times their text.
const MaxParsed = 192 << 20

// What the parts of a document take in memory, without the bytes of their texts.
const (
	valueCost  = 32
	keyCost    = 64
	listCost   = 32
	objectCost = 320
)

var errTooManyValues = errors.New("it has too many values: " +
	"the limit is about 6,000,000 numbers, 2,000,000 fields or 500,000 objects")

// manyItems is the size from which a list or an object is allocated once, at its full size. Growing it takes far more.
const manyItems = 1000

// budget is the memory that a file's values have been reckoned at so far.
type budget int

// spend counts the JSON value with which text starts, before anything is allocated for it. It checks no syntax.
// It returns the number of items in each large list and object, by the offset that follows its opening bracket.
func (b *budget) spend(text []byte) (map[int64]int, error) {
	sizes := map[int64]int{}
	type container struct{ start, items int }
	open := make([]container, 0, MaxDepth+1)
	for at := 0; at < len(text) && len(open) <= MaxDepth; at++ { // the parser refuses a deeper one, with its line
		switch mark := text[at]; {
		case mark == '"':
			at = closingQuote(text, at)
		case mark == '[':
			*b += listCost + valueCost
			open = append(open, container{start: at + 1})
		case mark == '{':
			*b += objectCost + valueCost
			open = append(open, container{start: at + 1})
		case len(open) == 0: // the value is no list or object, or has not begun
		case mark == ',':
			*b += valueCost
			if innermost := &open[len(open)-1]; text[innermost.start-1] == '[' {
				innermost.items++
			}
		case mark == ':':
			*b += keyCost
			open[len(open)-1].items++
		case mark == ']' || mark == '}':
			if closed := open[len(open)-1]; closed.items >= manyItems {
				sizes[int64(closed.start)] = closed.items + 1 // a list's last item has no comma
			}
			open = open[:len(open)-1]
			if len(open) == 0 {
				return sizes, nil
			}
		}
		if *b > MaxParsed {
			return nil, errTooManyValues
		}
	}
	return sizes, nil
}
