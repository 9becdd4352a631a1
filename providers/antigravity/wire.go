package antigravity

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/genai/interactions/models/interactions"
	"google.golang.org/genai/interactions/models/operations"

	"poing/providers"
	"poing/providers/internal/schema"
)

// The service's limits on inline files.
const (
	maxFile  = 1_000_000
	maxFiles = 2_000_000
)

const sandboxNote = "\n\nSome of the repository's files are under /workspace in your sandbox, which has no network. " +
	"Changes that you make there are thrown away: only your last message counts, and its paths are relative to /workspace."

// newRequest starts a conversation, or continues one with just its newest
// messages. The agent takes no schema, temperature or limit on its output.
func newRequest(agent string, req providers.Request) operations.CreateInteractionRequest {
	system := req.System + sandboxNote
	if req.Schema != nil && !req.Described {
		system += schema.Instruction(req.Schema)
	}
	body := interactions.CreateAgentInteraction{Agent: interactions.AgentOption(agent), Background: new(true), SystemInstruction: &system}
	if req.TokensLeft > 0 {
		limit := interactions.AntigravityAgentConfig{MaxTotalTokens: new(int64(req.TokensLeft))}
		body.AgentConfig = new(interactions.NewCreateAgentInteractionAgentConfig(limit))
	}

	messages := req.Messages
	previous, environment, _ := strings.Cut(req.Continuation, " ")
	if previous != "" {
		body.PreviousInteractionID = &previous
		for i, message := range req.Messages {
			if message.Role == providers.Assistant {
				messages = req.Messages[i+1:]
			}
		}
	}
	body.Input = new(interactions.NewInteractionsInput(transcript(messages)))
	if environment != "" {
		body.Environment = new(interactions.NewCreateAgentInteractionEnvironment(environment))
	} else {
		body.Environment = new(interactions.NewCreateAgentInteractionEnvironment(interactions.Environment{
			Network: new(interactions.NewNetwork(interactions.NetworkEnumDisabled)), // it is open by default
			Sources: sources(req.Files),
		}))
	}
	return operations.CreateInteractionRequest{Body: operations.NewCreateInteractionRequestBody(body)}
}

func transcript(messages []providers.Message) string {
	parts := make([]string, len(messages))
	for i, message := range messages {
		if parts[i] = message.Text; message.Role == providers.Assistant {
			parts[i] = "You answered:\n" + message.Text
		}
	}
	return strings.Join(parts, "\n\n")
}

// sources takes the files in order, passing over those that no longer fit.
func sources(files []providers.File) []interactions.Source {
	var list []interactions.Source
	room := maxFiles
	for _, file := range files {
		if file.Content == "" || len(file.Content) > min(maxFile, room) || !utf8.ValidString(file.Content) {
			continue
		}
		room -= len(file.Content)
		list = append(list, interactions.Source{
			Type: new(interactions.SourceTypeInline), Target: new(path.Join("/workspace", file.Path)), Content: &file.Content,
		})
	}
	return list
}

// read turns a run that has ended into a response.
func (a Agent) read(run *interactions.Interaction) (providers.Response, error) {
	resp := providers.Response{Model: a.Name, Usage: usage(run), Continuation: value(run.ID) + " " + value(run.EnvironmentID)}
	switch run.Status {
	case interactions.InteractionStatusCompleted:
		resp.Stop, resp.Text = providers.Done, lastOutput(run.Steps)
	case interactions.InteractionStatusIncomplete, interactions.InteractionStatusBudgetExceeded, interactions.InteractionStatusRequiresContinuation:
		resp.Stop = providers.CutOff
	default:
		var reasons []string
		for _, reason := range run.Errors {
			reasons = append(reasons, cmp.Or(value(reason.Message), value(reason.Code)))
		}
		what := fmt.Sprintf("the agent's run ended as %q", run.Status)
		return resp, a.Endpoint.Errorf(providers.ErrFailed, "%s", strings.Join(append([]string{what}, reasons...), ": "))
	}
	return resp, nil
}

// lastOutput joins the text of the last run of output steps. Earlier ones are
// remarks made along the way.
func lastOutput(steps []interactions.Step) string {
	text := ""
	for _, step := range slices.Backward(steps) {
		if step.ModelOutputStep == nil {
			if text != "" || step.UserInputStep != nil {
				break
			}
			continue
		}
		for _, content := range slices.Backward(step.ModelOutputStep.Content) {
			text = value(content.TextContent).Text + text
		}
	}
	return text
}

func usage(run *interactions.Interaction) providers.Usage {
	u := value(run.Usage)
	output := value(u.TotalOutputTokens) + value(u.TotalThoughtTokens)
	return providers.Usage{
		ModelCalls: 1,
		// The total also holds what the agent's tools put into its prompts.
		InputTokens:  max(value(u.TotalInputTokens), value(u.TotalTokens)-output),
		CachedTokens: value(u.TotalCachedTokens),
		OutputTokens: output,
	}
}
