// Package config reads the settings. docs/settings.md describes each one.
//
// The tags of Config are the one definition: the schema, the dotted keys and the names of the variables come from them.
// Load lays .env, the environment and flags over the file, checks the result, and reports all its problems at once.
// Start at build, which does that. Components hold a Live and call Get for each use, so that a reload
// reaches them. A Config also knows which values are secret, and Mask hides those in any text.
package config

import (
	"time"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/tasks"
)

// Config is the whole of the settings.
type Config struct {
	MCP          MCP                `json:"mcp,omitzero"`
	Orchestrator Orchestrator       `json:"orchestrator,omitzero"`
	Coordination Coordination       `json:"coordination,omitzero"`
	Runtimes     map[string]Runtime `json:"runtimes,omitempty"`
	Sandbox      sandbox.Settings   `json:"sandbox,omitzero"`
	Memory       Memory             `json:"memory,omitzero"`
	Terminal     Terminal           `json:"terminal,omitzero"`
	Logging      Logging            `json:"logging,omitzero"`
	Store        Store              `json:"store,omitzero"`
	Fleet        Fleet              `json:"fleet,omitzero"`

	// File is the settings file that was read, if any.
	File string `json:"-"`
	// Warnings are about settings that have no effect, or are unsafe.
	Warnings []string `json:"-"`
	// MissingUnits has, by key, those of the Warnings that are about a duration which seems to lack its unit.
	MissingUnits map[string]string `json:"-"`
	// Held is nil unless some settings wait for the project to be trusted.
	Held *Held `json:"-"`

	env environment
	// extraSecrets are more values to mask: those of secret-looking ${NAME} references, and those given to AddSecrets.
	extraSecrets []string
	// envSecrets are those of env.
	envSecrets *secret.Set
	// expandedKeys are the keys whose values hold a ${NAME}.
	expandedKeys []string
}

// MCP says how clients reach the daemon.
type MCP struct {
	Transport     string       `json:"transport,omitempty" enum:"http,stdio"`
	Host          string       `json:"host,omitempty" min:"1"`
	Port          int          `json:"port,omitempty" min:"0" max:"65535"`
	TLSEnabled    bool         `json:"tlsEnabled,omitempty"`
	TLSCertFile   string       `json:"tlsCertFile,omitempty"`
	TLSKeyFile    string       `json:"tlsKeyFile,omitempty"`
	EnableMetrics bool         `json:"enableMetrics,omitempty"`
	CORSEnabled   bool         `json:"corsEnabled,omitempty"`
	CORSOrigins   []string     `json:"corsOrigins,omitempty"`
	ToolNaming    string       `json:"toolNaming,omitempty" enum:"camel,snake,slash"`
	Toolsets      []string     `json:"toolsets,omitempty"`
	Auth          Auth         `json:"auth,omitzero"`
	LoadBalancer  LoadBalancer `json:"loadBalancer,omitzero"`

	SessionTimeout schema.Duration `json:"sessionTimeout,omitempty"`
	MaxSessions    int             `json:"maxSessions,omitempty" min:"1"`
}

// Auth lists who may call the public listener.
type Auth struct {
	Enabled bool    `json:"enabled,omitempty"`
	Method  string  `json:"method,omitempty" enum:"token,basic,oauth"`
	Tokens  []Token `json:"tokens,omitempty"`
	Users   []User  `json:"users,omitempty"`

	JWTSecret string `json:"jwtSecret,omitempty"`
	Issuer    string `json:"issuer,omitempty"`
	Audience  string `json:"audience,omitempty"`
	// SessionTimeout is how long a connection may stay open after it has authenticated.
	SessionTimeout schema.Duration `json:"sessionTimeout,omitempty"`
}

// Token is a bearer token. One written as plain text may do everything.
type Token struct {
	Token       string   `json:"token" min:"1"`
	Name        string   `json:"name,omitempty"`
	Permissions []string `json:"permissions"`
}

// User is a name and password for basic authentication.
type User struct {
	Username     string   `json:"username" min:"1"`
	Password     string   `json:"password,omitempty"`
	PasswordHash string   `json:"passwordHash,omitempty"`
	Permissions  []string `json:"permissions"`
}

// Terminal limits the commands that callers run.
type Terminal struct {
	// AllowedCommands is nil to allow any command, through a shell.
	AllowedCommands []string        `json:"allowedCommands,omitzero"`
	CommandTimeout  schema.Duration `json:"commandTimeout,omitempty"`
	PoolSize        int             `json:"poolSize,omitempty" min:"1"`
}

// LoadBalancer limits calls, and says how work is spread.
type LoadBalancer struct {
	Enabled                 bool            `json:"enabled,omitempty"`
	MaxRequestsPerSecond    int             `json:"maxRequestsPerSecond,omitempty" min:"1"`
	GlobalRequestsPerSecond int             `json:"globalRequestsPerSecond,omitempty" min:"1"`
	MaxQueuedRequests       int             `json:"maxQueuedRequests,omitempty" min:"0"`
	CircuitBreakerThreshold int             `json:"circuitBreakerThreshold,omitempty" min:"1"`
	HealthCheckInterval     schema.Duration `json:"healthCheckInterval,omitempty"`
	Strategy                string          `json:"strategy,omitempty" enum:"round-robin,least-connections,weighted"`
}

// Orchestrator holds the limits and defaults of tasks.
type Orchestrator struct {
	MaxConcurrentAgents int             `json:"maxConcurrentAgents,omitempty" min:"1"`
	TaskQueueSize       int             `json:"taskQueueSize,omitempty" min:"1"`
	TaskTimeout         schema.Duration `json:"taskTimeout,omitempty"`
	ShutdownTimeout     schema.Duration `json:"shutdownTimeout,omitempty"`
	IdleExit            schema.Duration `json:"idleExit,omitempty"`
	Retention           schema.Duration `json:"retention,omitempty"`
	DefaultRuntime      string          `json:"defaultRuntime,omitempty"`
	Verify              []string        `json:"verify,omitempty"`
	Protect             []string        `json:"protect,omitempty"`
	Review              string          `json:"review,omitempty"`
	PassEnv             []string        `json:"passEnv,omitempty"`
	ApprovalTimeout     schema.Duration `json:"approvalTimeout,omitempty"`
	StallTimeout        schema.Duration `json:"stallTimeout,omitempty"`
	DailyBudget         tasks.Budget    `json:"dailyBudget,omitzero"`
	WorktreeSetup       []string        `json:"worktreeSetup,omitempty"`
	MaxFileMB           int             `json:"maxFileMB,omitempty" min:"1"`
	MaxNewFiles         int             `json:"maxNewFiles,omitempty" min:"1"`
	Remote              string          `json:"remote,omitempty"`
	MergeStyle          string          `json:"mergeStyle,omitempty" enum:"squash,merge"`
	PR                  bool            `json:"pr,omitempty"`
	ForgeURL            string          `json:"forgeUrl,omitempty"`
	MaxTaskDepth        int             `json:"maxTaskDepth,omitempty" min:"0"`
	MaxChildTasks       int             `json:"maxChildTasks,omitempty" min:"0"`
	OnEvent             []Hook          `json:"onEvent,omitempty"`
}

// Coordination says how failed attempts are retried, and when a machine counts as lost.
type Coordination struct {
	MaxRetries int             `json:"maxRetries,omitempty" min:"0" max:"99"`
	RetryDelay schema.Duration `json:"retryDelay,omitempty"`
	LeaseTime  schema.Duration `json:"leaseTime,omitempty"`
}

// Store says where the state is kept.
type Store struct {
	// URL is empty for SQLite.
	URL string `json:"url,omitempty"`
}

// Fleet says where attempts run.
type Fleet struct {
	Temporal Temporal `json:"temporal,omitzero"`
}

// Temporal is the server that carries attempts to workers. Address is empty if there is none.
type Temporal struct {
	Address     string `json:"address,omitempty"`
	Namespace   string `json:"namespace,omitempty" min:"1"`
	TLSEnabled  bool   `json:"tlsEnabled,omitempty"`
	TLSCAFile   string `json:"tlsCaFile,omitempty"`
	TLSCertFile string `json:"tlsCertFile,omitempty"`
	TLSKeyFile  string `json:"tlsKeyFile,omitempty"`
}

// Runtime adds a way to run agents, or changes a built-in one.
type Runtime struct {
	Kind          string            `json:"kind,omitempty" enum:"claude,codex,acp,command"`
	Command       string            `json:"command,omitempty"`
	Args          []string          `json:"args,omitempty"`
	Env           map[string]string `json:"env,omitempty"`
	Model         string            `json:"model,omitempty"`
	MaxConcurrent int               `json:"maxConcurrent,omitempty" min:"1"`
	Prices        Prices            `json:"prices,omitzero"`
	Permissions   string            `json:"permissions,omitempty" enum:"auto,ask"`
	// Fallback is the runtime that goes on with its tasks while its provider takes no requests.
	Fallback string `json:"fallback,omitempty"`
}

// Memory says how long entries are kept.
type Memory struct {
	// RetentionDays is 0 to keep entries for ever.
	RetentionDays int `json:"retentionDays,omitempty" min:"0" max:"36500"`
}

// Prices are dollars for a million tokens. They give a cost where a runtime reports only tokens.
type Prices struct {
	Input  float64 `json:"input" min:"0"`
	Output float64 `json:"output" min:"0"`
	// CachedInput is nil to price cached tokens like the rest of the input.
	CachedInput *float64 `json:"cachedInput,omitempty" min:"0"`
}

// Hook is a command that is run with each event of some types on its stdin.
type Hook struct {
	Types   []string `json:"types" min:"1"`
	Command string   `json:"command" min:"1"`
}

// Logging says what the daemon logs, and where.
type Logging struct {
	Level       string `json:"level,omitempty" enum:"debug,info,warn,error"`
	Format      string `json:"format,omitempty" enum:"text,json"`
	Destination string `json:"destination,omitempty" enum:"console,file,both"`
}

// Default returns the settings of a project that has none.
func Default() *Config {
	return &Config{
		MCP: MCP{
			Transport: "http", Host: "localhost", Port: 3000,
			EnableMetrics: true, CORSEnabled: true, ToolNaming: "camel",
			SessionTimeout: schema.Duration(time.Hour), MaxSessions: 100,
			Auth: Auth{Method: "token"},
			LoadBalancer: LoadBalancer{
				Enabled: true, MaxRequestsPerSecond: 1000, GlobalRequestsPerSecond: 10_000, MaxQueuedRequests: 1000,
				CircuitBreakerThreshold: 5, HealthCheckInterval: schema.Duration(30 * time.Second), Strategy: "round-robin",
			},
		},
		Orchestrator: Orchestrator{
			MaxConcurrentAgents: 8,
			TaskQueueSize:       1_000_000,
			TaskTimeout:         schema.Duration(time.Hour),
			ShutdownTimeout:     schema.Duration(30 * time.Second),
			ApprovalTimeout:     schema.Duration(24 * time.Hour),
			StallTimeout:        schema.Duration(10 * time.Minute),
			Retention:           schema.Duration(30 * 24 * time.Hour),
			MaxFileMB:           50,
			MaxNewFiles:         5000,
			MergeStyle:          "squash",
			MaxTaskDepth:        3,
			MaxChildTasks:       50,
			IdleExit:            schema.Duration(10 * time.Minute),
		},
		Coordination: Coordination{MaxRetries: 2, RetryDelay: schema.Duration(time.Second), LeaseTime: schema.Duration(30 * time.Second)},
		Sandbox:      sandbox.Settings{Mode: "on"},
		Fleet:        Fleet{Temporal{Namespace: "default"}},
		Terminal:     Terminal{CommandTimeout: schema.Duration(30 * time.Second), PoolSize: 16},
		Logging:      Logging{Level: "info", Format: "text", Destination: "console"},
	}
}
