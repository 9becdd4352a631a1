package rank

// signal is one piece of evidence that a file is the one to change.
type signal int

const (
	textMatch signal = iota
	textSoft
	textLinear
	titleMatch
	titleSoft
	proseMatch
	codeMatch
	earlyMatch
	nameMatch
	pairMatch
	titlePairs
	titleCover
	baseMatch
	baseTitle
	baseCover
	baseWhole
	baseWholeTitle
	folderMatch
	folderTitle
	quickDefines
	namedInTitle
	namedInProse
	namedInCode
	inFrame
	innerFrame
	moduleInProse
	moduleInCode
	folderNamed
	size
	isAside
	isTest
	isOther
	isIndexFile
	depth
	testVotes
	testTwin
	folderVotes
	// Only the best files are read again for these.
	bestPassage
	bestTitlePassage
	topPassages
	bestWindow
	namesMatch
	namesTitle
	bestName
	typeInTitle
	typeInProse
	typeInCode
	funcInTitle
	funcInProse
	funcInCode
	funcInTrace
	otherInText
	bestDefinition
	allDefinitions
	memberNamed
	typeAndMember
	definedBody
	quotedProse
	quotedCode
	quotedTrace
	quotedMessage
	callables
	codeShare
	signals
)

// Signals is a file's evidence, as measured.
type Signals [signals]float64

// weights says what each signal is worth. A relative signal is first divided by
// the highest value that any source file has.
var weights = [signals]struct {
	weight   float64
	relative bool
}{
	textMatch:      {3, true},
	textSoft:       {1, true},
	titleMatch:     {1, true},
	pairMatch:      {0.5, true},
	baseMatch:      {1, true},
	folderMatch:    {0.5, true},
	quickDefines:   {1.5, true},
	namedInTitle:   {2, false},
	namedInProse:   {2.5, false},
	namedInCode:    {1, false},
	inFrame:        {0.5, false},
	innerFrame:     {1, false},
	moduleInProse:  {1, false},
	moduleInCode:   {0.5, false},
	size:           {0.2, false},
	isAside:        {-2.5, false},
	isTest:         {-5, false},
	isOther:        {-5, false},
	bestPassage:    {2, true},
	bestDefinition: {1, true},
	quotedMessage:  {0.5, true},
}
