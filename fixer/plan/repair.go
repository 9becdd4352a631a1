package plan

import (
	"fmt"
	"strings"
)

// repair says in a sentence what to do.
func repair(f *failure) string {
	choices := strings.Join(f.Expected, ", ")
	switch {
	case f.Repair != "":
		return f.Repair
	case f.aboutName() && len(f.mechanical) > 0 && len(f.Fix) == 0:
		return fmt.Sprintf("Replace %s with %s.", f.Actual, f.Expected[0])
	case len(f.mechanical) > 0:
		return "Apply the tool's own fix, which it marks as safe."
	case f.aboutName() && len(f.Expected) == 1:
		return fmt.Sprintf("Use %s, or define %s.", choices, f.Actual)
	case f.aboutName() && len(f.Expected) > 0:
		return fmt.Sprintf("Use one of: %s.", choices)
	}
	switch f.Code {
	case unknownName:
		return fmt.Sprintf("Define or import %s, or use a name that is in scope.", f.Actual)
	case unknownField, unknownImport, unknownArgument, unknownValue:
		return fmt.Sprintf("Define %s there, or use a name that exists.", f.Actual)
	case unknownModule:
		return "Correct the import, or add the dependency."
	case missingImport:
		if len(f.Expected) > 1 {
			return fmt.Sprintf("Import one of: %s.", choices)
		}
		return fmt.Sprintf("Import %s.", choices)
	case missingField:
		return fmt.Sprintf("Add %s, which %s requires.", choices, f.owner)
	case missingReturn:
		return "Return a value on every path."
	case typeMismatch:
		if choices != "" {
			return fmt.Sprintf("Give a value of type %s, or change the declared type.", choices)
		}
		return "Make the two types agree."
	case wrongArguments:
		if choices != "" {
			return fmt.Sprintf("Call it with %s.", choices)
		}
		return "Pass the arguments that the definition takes."
	case unusedImport:
		return fmt.Sprintf("Remove the import of %s, or use it.", f.Actual)
	case unusedVariable:
		return fmt.Sprintf("Use %s, or remove it.", f.Actual)
	case syntaxError:
		if choices != "" {
			return fmt.Sprintf("Add the missing %q, or correct the syntax just before.", choices)
		}
		return "Correct the syntax here or just before."
	case invalidName:
		if choices != "" {
			return fmt.Sprintf("Rename %s to %s, here and wherever it is used.", f.Actual, choices)
		}
		fallthrough
	case lintError:
		return "Change the code to meet the rule; do not silence it."
	case assertionFailed:
		return "Change the code under test to give what the test expects; do not change the test."
	case runtimeError:
		return "Remove the cause of the error, starting from the innermost frame."
	case timedOut:
		return "Find what never ends, or what ends the process, in the code under test."
	case testFailed:
		return "Change the code under test until the test passes; do not change the test."
	case checkFailed:
		return "Find the cause in the check's output."
	}
	return "Change the code here as the message says."
}
